# The manual as a site. `tools/dev docs` runs Doxygen first, and then builds this into build/site.
site_name: primjit
site_description: Parallel primitives, compiled on demand for any GPU or CPU and cached
site_dir: build/site
use_directory_urls: false
exclude_docs: /Doxyfile
hooks: [tools/docs/hooks.py]
extra_css: [site.css]

# Each of these is a warning, and `strict` makes a warning fail the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /examples/*.*.md

theme:
  name: material
  font: false  # The reader's own fonts, so that a page fetches nothing from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

plugins:
  - search:
      # Punctuation also ends a word, so `trim_scratch` finds `device.trim_scratch();`.
      separator: '[\s\-,.:;=!?/()\[\]{}<>"`]+'

markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true
      # Headings get the anchors that GitHub gives them, so one link serves in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Overview: README.md
  - Getting started:
      - Install: install.md
      - Tutorial: tutorial.md
      - Migration: migration.md
      - Examples: examples/README.md
      - Glossary: glossary.md
  - Interfaces:
      - C++ API: api.md
      - Shared C++: host-code.md
      - Python: python.md
      - Operators in Python: python-operators.md
      - PyTorch: pytorch.md
      - JAX: jax.md
      - Gradients: gradients.md
      - Across ranks: distributed.md
      - Embedding and the C API: embedding.md
      - Command line: cli.md
      - Header reference: reference/index.html
  - Requests and primitives:
      - Requests: requests.md
      - Times and 8-bit floats: stored-types.md
      - Inferred types and shapes: inference.md
      - Strides, broadcasting and axes: strides.md
      - Primitives:
          - Overview: primitives/README.md
          - Reduce: primitives/reduce.md
          - Scan: primitives/scan.md
          - Transform: primitives/transform.md
          - For each: primitives/for-each.md
          - Adjacent difference: primitives/adjacent-difference.md
          - Argmin and argmax: primitives/argmin.md
          - Histogram: primitives/histogram.md
          - Scatter-reduce: primitives/scatter-reduce.md
          - Select, partition and unique: primitives/select.md
          - Runs of equal keys: primitives/runs.md
          - Run-length decode: primitives/run-length-decode.md
          - Batched copy: primitives/batched-copy.md
          - Search: primitives/search.md
          - Sort: primitives/sort.md
          - Merge: primitives/merge.md
          - Top-k: primitives/top-k.md
          - Segments: primitives/segments.md
          - Segmented folds: primitives/segmented.md
          - Segmented sort: primitives/segmented-sort.md
  - Your own kernels:
      - Kernels: kernels.md
      - Intrinsics: intrinsics.md
      - Headers: headers.md
      - CUDA's and HIP's headers: vendor-headers.md
      - Checking: check.md
      - Device library:
          - Overview: library/README.md
          - Block algorithms: library/block.md
          - Block sorts: library/block-sort.md
          - Warp algorithms: library/warp.md
          - Cooperative groups: library/groups.md
          - Barrier and copies: library/barrier.md
  - Running in production:
      - Cache: cache.md
      - Deployment: deployment.md
      - Remote tier: remote.md
      - Versions: versions.md
      - Tuning: tuning.md
      - Performance: performance.md
      - Formats: formats.md
      - Licences: licences.md
  - Working on primjit:
      - Architecture: architecture.md
      - Algorithms: algorithms.md
      - Development: development.md
      - Packaging: packaging.md
      - Emulation: emulation.md
      - GPU kit: gpu-kit.md
