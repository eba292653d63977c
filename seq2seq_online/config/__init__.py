"""The settings of a recipe and of an export, and the code that checks them."""
