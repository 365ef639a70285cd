"""Statistics of treatments that come in amounts."""
