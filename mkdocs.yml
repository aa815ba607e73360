# The manual as a site. The repository is its source, so that links to the examples work here and there alike.
site_name: swarmsamplers
docs_dir: .
site_dir: dist/site
strict: true
use_directory_urls: false
exclude_docs: |
  /*
  !/README.md
  !/CHANGELOG.md
  !/docs/
  !/examples/
  !/integrations/
  __pycache__/
  # The theme and its plugins
  !/assets/
  !/css/
  !/img/
  !/js/
  !/search/
not_in_nav: |
  /examples/
  /integrations/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be loaded from elsewhere
markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
extra_css: [docs/site.css]
plugins:
  - search
  - same-dir
  - mkdocstrings:
      handlers:
        python:
          options:
            force_inspection: true  # a docstring gets its shared arguments when its class is made
            docstring_section_style: list
            docstring_options: { warnings: false }
            heading_level: 3
            members: false
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - README.md
  - docs/tutorial.md
  - Searching:
      - docs/samplers.md
      - docs/cost.md
      - docs/pruning.md
      - docs/objectives.md
      - docs/summary.md
      - docs/distributed.md
      - docs/dashboard.md
      - docs/ray.md
      - docs/minimize.md
      - docs/concepts.md
      - docs/algorithms.md
  - Models:
      - docs/command-line.md
      - docs/tables.md
      - docs/lsboost.md
      - docs/bp.md
      - docs/blend.md
      - docs/classification.md
      - docs/validation.md
      - docs/recipes.md
      - docs/compare.md
  - Benchmarks:
      - docs/benchmarks.md
      - docs/benchmarks/search.md
      - docs/benchmarks/cost.md
      - docs/benchmarks/objectives.md
      - docs/benchmarks/pruning.md
      - docs/benchmarks/summary.md
      - docs/benchmarks/time.md
      - docs/benchmarks/distributed.md
      - docs/benchmarks/ray.md
      - docs/benchmarks/models.md
      - docs/benchmarks/blend.md
      - docs/benchmarks/tables.md
  - Look-up:
      - docs/reference.md
      - docs/formats.md
      - docs/architecture.md
      - CHANGELOG.md
