"""The two papers' recurrent models, and what makes their loops fast."""
