"""The Python package timed beside other Python libraries, for the steps of kit.benchmark."""
