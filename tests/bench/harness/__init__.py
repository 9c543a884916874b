"""What run.py and publish.py are made of."""
