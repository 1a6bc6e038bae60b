"""What the workbench's pages share: their frame, the car drawing, and highlighted text."""
