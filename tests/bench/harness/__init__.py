"""The modules that run.py and publish.py use."""
