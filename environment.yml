# The versions are those of constraints.txt. Use it as: make book VENV="$CONDA_PREFIX"
name: irdnet
channels:
  - conda-forge
dependencies:
  - python=3.14
  - libarchive
  - make
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
