"""The answers in plain words, the charts, and the page that holds both."""
