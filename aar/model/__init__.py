"""What training makes, and how it is saved."""
