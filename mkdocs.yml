site_name: firstevent
site_description: Check, and fit, predictions of competing risks
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  anchors: warn
hooks:
  - docs/api_pages.py
exclude_docs: "*.py"
markdown_extensions:
  - toc:
      toc_depth: 2
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_"]
nav:
  - index.md
  - Using it:
      - tutorial.md
      - reading-calibration.md
      - follow-up.md
      - reports.md
      - page.md
      - findings.md
      - other-models.md
      - decisions.md
      - planning.md
      - models.md
      - developing.md
      - boosting.md
      - accuracy-in-time.md
      - real-cohorts.md
      - resampling.md
      - recalibration.md
  - Reference:
      - command-line.md
      - files.md
      - formulas.md
      - equations.md
      - from-riskregression.md
      - from-hazardous.md
      - performance.md
      - architecture.md
      - bibliography.md
  - Python API:
      - api.md
      - api/data.md
      - api/statistics.md
      - api/studies.md
      - api/models.md
      - api/figures.md
  - Methods:
      - methods/validation.md
      - methods/calibration.md
      - methods/models.md
      - methods/boosting.md
      - methods/resampling.md
      - methods/imputation.md
