"""What is kept from one batch for the next."""
