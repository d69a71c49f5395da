# The models, data and hyperparameters of arXiv 2411.04109. It has not been run.
scpo:
  gsm8k: &gsm8k
    study: scpo
    model: meta-llama/Meta-Llama-3-8B
    task: gsm8k
    primary: true
    train_questions: 6726
    prompting:
      template: "{question}\nWork it out step by step. End with a line that reads \"#### \" and the number."
      max_tokens: 1024
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi, unweighted, no-generated]
    method: &method
      thresholds: [0.5, 0.7]
      keep_epoch: best-on-dev
      training: &training
        {learning_rate: 5.0e-6, batch_size: 16, epochs: 10, schedule: cosine, activation_checkpointing: true}
      generation: {problems: 6700, model: meta-llama/Meta-Llama-3-8B-Instruct, max_tokens: 512}
      reward: &armorm {model: RLHFlow/ArmoRM-Llama3-8B-v0.1, tasks: [gsm8k, math]}
  math: &math
    <<: *gsm8k
    task: math
    primary: false
    train_questions: 6745
    prompting:
      template: "{question}\nWork it out step by step. End with a line that reads \"The final answer is $\\boxed{...}$\"."
      max_tokens: 1024
    sweep: [0.1, 0.3, 0.5, 0.7]
    method: {<<: *method, thresholds: [0.5, 0.6]}
  # As in the paper, the puzzles that are tested also serve, unlabelled, as the seed problems.
  zebralogic:
    study: scpo
    model: meta-llama/Meta-Llama-3-8B-Instruct
    task: zebralogic
    learn_from: test
    train_questions: 500
    prompting:
      template: "{question}\nReason step by step. Then end your reply with the completed table, as JSON."
      max_tokens: 2048
    baselines: [irpo-rm, lmsi]
    vote_samples: 8
    method:
      samples: 16
      thresholds: [0.125, 0.5]
      training: *training
      generation: {problems: 2000, by: perturbing}
      reward: *armorm
  gsm8k-llama31:
    <<: *gsm8k
    model: meta-llama/Llama-3.1-8B
    primary: false
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi]
  math-llama31:
    <<: *math
    model: meta-llama/Llama-3.1-8B
    baselines: [scpo-semi, irpo-gold, irpo-rm, lmsi]
    sweep: []
  third-iteration:
    <<: *gsm8k
    primary: false
    baselines: []
    method: {<<: *method, thresholds: [0.5, 0.7, 0.7], reward: null}
  test-questions:
    <<: *gsm8k
    primary: false
    learn_from: test
    baselines: []
    method: {<<: *method, reward: null}
