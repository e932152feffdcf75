"""Tables: reading, splitting, cleaning, selecting and simulating them."""
