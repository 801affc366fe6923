"""A change's way from a receipt to the base. Runners do the git; these rules decide what each result means."""
