"""How often a report says something false, and how often it finds what is there."""
