load_from:
  - python_module:
      module_name: narrative_pipeline.orchestration.workspace
      location_name: narratives
