"""What every operation goes through: how it is declared, validated, limited, repeated and refused."""
