"""What the notebooks use beside the methods: their settings, views and exercise checks."""
