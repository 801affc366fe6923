"""The deadlines that workflows keep, as the database sees them."""
