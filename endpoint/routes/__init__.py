"""Each module here has a factory `blueprint(graph, settings)`, which `endpoint.app` finds by itself."""
