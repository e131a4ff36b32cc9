site_name: crowdfuse
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
nav:
  - First steps: [index.md]
  - Jobs: [label-sets.md, label-errors.md, systems.md, judges.md, coders.md, next-batch.md, large-data.md]
  - Files in and out: [input.md, platforms.md, results.md, questions.md]
  - Running a crowd: [workers.md, paying.md, relabelling.md]
  - Other kinds of answer: [kinds.md, numbers.md, comparisons.md, text.md, spans.md, boxes.md, masks.md, rankings.md]
  - Methods: [methods.md, auto.md, ml-jmf.md, matching.md, figures.md, papers.md, data.md]
  - Reference: [commands.md, api.md, programs.md, crowd-kit.md, glossary.md, architecture.md, contributing.md]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions: [attr_list, mkdocs-click]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            force_inspection: true  # the estimators inherit their docstrings and parameters
            inherited_members: false
            filters: ["!^_"]
            # Types stand in the signatures, and a method's parameters may be inherited fields.
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
