# The settings were chosen on the dev splits (--set split=dev). docs/score.md says how.
score:
  grid:
    study: score
    model: pocket
    task: signs
    primary: true
    questions: 1000
    train_questions: 512
    seeds: 3
    prompting: {max_tokens: 16}
    method:
      stage1_steps: 16
      stage2_steps: 16
      training: {learning_rate: 2.5e-5, batch_size: 16, schedule: linear}
    arms: [self-refine, star, star+, pair-sft, pair-sft+, multi-turn, single-turn, no-stage-1,
           no-shaping, star-stage-2, offline, similarity, discounted]
    alphas: [1, 30]
    imitation: {training: {learning_rate: 2.5e-5, schedule: linear}}
    learning_rates: {pair-sft: 1.0e-4, pair-sft+: 5.0e-5}
    # The pocket model knows one follow-up, and opens its reply with a check of the last attempt.
    self_refine:
      critique: &again >-
        Your answer may contain a mistake, perhaps from misreading the question.
        Fix it if so, then give the whole answer again in the same form.
      revise: *again
    probes: {arms: [base, score, pair-sft], questions: 200}
    difficulty_samples: 4
  smol:
    study: score
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    task: two-sum
    primary: true
    train_questions: 1100
    prompting: {style: page, max_tokens: 28}
    warm_up: {learning_rate: 1.0e-3, batch_size: 8, steps: 100, schedule: linear, warmup: 0.1, lora_rank: 16}
    method:
      correction: Sure?
      rollouts: 4
      stage1_steps: 24
      stage2_steps: 12
      training: {learning_rate: 7.0e-5, batch_size: 8, schedule: linear, lora_rank: 16}
    arms: [multi-turn]
