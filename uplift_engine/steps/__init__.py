"""The dbt models that each experiment gets, and the Python behind some of them."""
