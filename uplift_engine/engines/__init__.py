"""Reading from and writing to each warehouse outside a dbt run."""
