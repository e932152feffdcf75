"""Images and masks: finding, reading, cleaning up and scoring them."""
