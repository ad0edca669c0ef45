"""The recorder beside Tracy and LTTng-UST."""
