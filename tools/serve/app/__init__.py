"""The app: the dashboard's pages, live, with buttons that run tools."""
