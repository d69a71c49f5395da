scpo:
  # The whole grid. Its settings were checked on the dev split (--set split=dev).
  pocket:
    study: scpo
    model: pocket
    task: totals
    primary: true
    questions: 400
    vote_questions: 200
    train_questions: 300
    seeds: 3
    prompting: {max_tokens: 16}
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi, unweighted, no-generated]
    sweep: [0.1, 0.3, 0.5, 0.7]
    method:
      training: {learning_rate: 1.0e-4, epochs: 1}
      # The pocket model knows no English, so a copy of it is first taught to write questions.
      generation:
        problems: 300
        model: pocket
        training: {learning_rate: 2.0e-3, batch_size: 16, epochs: 3, schedule: linear}
        template: "{examples}"
        shots: 2
        max_tokens: 12
        near_copy: 1.0 # Any two of these questions have most of their words in common.
      reward: &reward
        model: pocket
        tasks: [totals]
        questions: 1200
        training: {learning_rate: 5.0e-4, batch_size: 16, epochs: 2, schedule: linear}
  # As in the paper, puzzles are outside what the reward model knows.
  zebra:
    study: scpo
    model: pocket
    task: zebra-compact
    questions: 400
    vote_questions: 100
    train_questions: 300
    seeds: 3
    prompting: {max_tokens: 16}
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi]
    warm_up:
      questions: 5000
      training: {learning_rate: 2.0e-3, batch_size: 16, epochs: 3, schedule: linear, warmup: 0.05}
    method:
      training: {learning_rate: 3.0e-5, batch_size: 32, epochs: 2}
      generation: {problems: 300, by: perturbing}
      reward: *reward
  # The first threshold and the optimiser were chosen on the dev split. Every arm takes the same
  # number of steps: about one pass over ScPO's first pairs.
  mawps:
    study: scpo
    model: HuggingFaceTB/SmolLM2-360M-Instruct
    task: mawps
    primary: true
    questions: 400
    train_questions: 768
    # Told to work step by step, this model runs past the limit on many dev questions.
    prompting:
      template: |-
        {question}
        Explain in one or two sentences, then finish with "The answer is" and the number.
      max_tokens: 160
    baselines: [irpo-gold, lmsi]
    baseline_iterations: 1
    vote_on: ends
    vote_questions: 64
    also_test: {svamp: 150}
    method:
      thresholds: [0.75, 0.875]
      stop_early: true
      piece: 128
      training:
        lora_rank: 16
        learning_rate: 2.0e-4
        batch_size: 8
        steps: 32
