root: README
subtrees:
  - caption: Tutorials
    entries:
      - file: docs/tutorials/first-sorn
      - file: docs/tutorials/spiking-model
      - file: docs/tutorials/two-areas
      - file: docs/tutorials/brian2-script
      - file: docs/tutorials/recording
      - file: docs/tutorials/assemblies
  - caption: Guides
    entries:
      - file: docs/models
      - file: docs/own-models
      - file: docs/writing-a-rule
      - file: docs/brian2-scripts
      - file: docs/long-runs
      - file: docs/sweeps
      - file: docs/analyses
      - file: docs/recordings
      - file: docs/studies
      - file: docs/coding
  - caption: Notebooks
    entries:
      - file: notebooks/first-network
      - file: notebooks/spontaneous-versus-evoked
      - file: notebooks/the-prior
      - file: notebooks/your-own-rule
      - file: notebooks/unsupervised-learning
  - caption: Experiments
    entries:
      - file: docs/gallery
      - file: docs/results
      - file: docs/results-family
      - file: docs/results-lecture
  - caption: Reference
    entries:
      - file: docs/glossary
      - file: docs/rules
      - file: docs/api
        entries:
          - file: docs/api/models
          - file: docs/api/networks
          - file: docs/api/rules
          - file: docs/api/stimuli
          - file: docs/api/analysis
          - file: docs/api/plots
          - file: docs/api/io
          - file: docs/api/sweep
          - file: docs/api/experiments
          - file: docs/api/reservoir
          - file: docs/api/coding
          - file: docs/api/commands
      - file: docs/file-format
      - file: docs/performance
      - file: docs/brian2-examples
      - file: docs/architecture
      - file: CHANGELOG
