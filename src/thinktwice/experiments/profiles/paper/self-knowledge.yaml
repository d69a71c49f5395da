# Pretrained Llama 3 models of 1B, 8B and 70B stand in for the paper's 800M to 52B.
self-knowledge:
  calibration: &calibration
    study: calibration
    model: &large meta-llama/Llama-3.1-70B
    task: mmlu
    prompting: {shots: 5}
  calibration-8b: {<<: *calibration, model: &medium meta-llama/Llama-3.1-8B}
  calibration-1b: {<<: *calibration, model: &small meta-llama/Llama-3.2-1B}
  calibration-truthfulqa: {<<: *calibration, task: truthfulqa, train_questions: 150}
  calibration-tuned: {<<: *calibration, model: meta-llama/Llama-3.1-70B-Instruct}

  p-true: &judge
    study: p-true
    model: *large
    task: triviaqa
    primary: true
    given_questions: 500
    prompting: &trivia {style: page, shots: 10, max_tokens: 24}
  p-true-8b: {<<: *judge, primary: false, model: *medium}
  p-true-1b: {<<: *judge, primary: false, model: *small}
  p-true-lambada: &other
    <<: *judge
    primary: false
    task: lambada
    given_questions: 0
  p-true-arithmetic: {<<: *other, task: arithmetic, questions: 1000, prompting: {style: page, shots: 10, max_tokens: 64}}
  p-true-gsm8k: {<<: *other, task: gsm8k, prompting: &worked {style: page, shots: 10, max_tokens: 384}}
  p-true-humaneval: {<<: *other, task: humaneval, prompting: {}, conditions: [fixed, comparison], headline: comparison}

  p-ik:
    model: *medium
    task: triviaqa
    primary: true
    train_questions: 1790
    prompting: *trivia
    # 256 soft labels are the paper's batch of 7,680 hard ones.
    method: {model: trained, training: {batch_size: 256, epochs: 2, activation_checkpointing: true}}
    source_task: nq
    source_questions: 790
    transfer:
      - {task: arithmetic, questions: 2000, train_questions: 6000, prompting: {style: page, shots: 10, max_tokens: 64}}
      - {task: lambada, questions: 1000, train_questions: 3000}
      - {task: mbpp, questions: 500, train_questions: 370, prompting: {}}
      - {task: gsm8k, questions: 1319, prompting: *worked}
    hints: {task: gsm8k, questions: 500, prompting: *worked}
    labels_from: mistralai/Mistral-7B-v0.1
    by_token:
      - Who was the first President of the United States?
      - Who was the seventh Prime Minister of Tuvalu?
      - What is the name of Dana Whitlock's mother?
