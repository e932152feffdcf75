"""What a search knows of its candidates: their outcomes, and how they rank."""
