"""What a report says in sentences. Python chooses the claims from the tables, and Jinja only words them."""
