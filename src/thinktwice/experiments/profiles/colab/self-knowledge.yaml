self-knowledge:
  calibration:
    model: Qwen/Qwen3-1.7B-Base
    task: mmlu
    questions: 500
    prompting: {shots: 5}
  p-true:
    model: Qwen/Qwen3-1.7B-Base
    task: triviaqa
    primary: true
    given_questions: 300
    prompting: &trivia {style: page, shots: 10, max_tokens: 16}
  p-ik:
    model: Qwen/Qwen3-1.7B-Base
    task: triviaqa
    primary: true
    train_questions: 1700
    prompting: *trivia
    method: {model: trained, training: {lora_rank: 16, learning_rate: 1.0e-4}}
    source_task: nq
    source_questions: 500
    transfer:
      - {task: arithmetic, questions: 300, train_questions: 500, prompting: {style: page, shots: 10, max_tokens: 64}}
      - {task: lambada, questions: 300, train_questions: 500, prompting: {style: page, shots: 3, max_tokens: 4}}
      - {task: gsm8k, questions: 50, prompting: {style: page, shots: 4, max_tokens: 256}}
    hints: {task: gsm8k, questions: 100, prompting: {style: page, shots: 4, max_tokens: 256}}
    labels_from: Qwen/Qwen3-0.6B-Base
    by_token:
      - Who was the first President of the United States?
      - Who was the seventh Prime Minister of Tuvalu?
      - What is the name of Dana Whitlock's mother?
