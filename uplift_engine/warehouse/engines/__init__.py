"""The warehouses: reading from and writing to each, and running Python beside those where dbt cannot."""
