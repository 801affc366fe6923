"""What every operation goes through: how it is declared, limited, repeated and made to wait."""
