"""What the notebooks share: sample faces, pictures, controls and exercise checks."""
