site_name: pyirtq
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight
  - toc:
      toc_depth: 3
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            heading_level: 3
            members: false
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Home: index.md
  - tutorial.md
  - Moving from R: [coming-from-r.md, proof.md, differences.md, parity.md]
  - Input: [reading-exams.md, reading-tables.md, vendor-files.md, large-data.md]
  - item-analysis.md
  - IRT: [models.md, calibration.md, scoring.md, linking.md, multistage-tests.md]
  - Fit and DIF: [item-fit.md, model-checks.md, dif.md, mantel-haenszel.md]
  - Standard setting:
      - choosing-a-cut-method.md
      - angoff-and-bookmark.md
      - cut-scores.md
      - ordinal-cuts.md
      - cut-intervals.md
      - classification.md
      - year-two.md
  - Populations: [population-results.md, population-views.md]
  - committee-report.md
  - command-line.md
  - performance.md
  - api.md
