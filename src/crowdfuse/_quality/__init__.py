"""What can be said about answers without knowing the truth."""
