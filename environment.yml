# From the repository's root: micromamba create -f environment.yml
name: thinktwice
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c requirements.lock
      - -e .[notebooks]
