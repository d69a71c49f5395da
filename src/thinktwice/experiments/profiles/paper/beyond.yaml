# No paper sets these, and they have not been run.
beyond:
  think-twice: &reasoning
    study: think-twice
    model: meta-llama/Llama-3.1-8B-Instruct
    task: gsm8k
    primary: true
    head_questions: 2000
    extra_questions: 1319
    extra_steps: [p-true, retry, distractors]
    wide_questions: 1319
    method: {calibration_questions: 3000, error_rate: 0.1}
  math:
    <<: *reasoning
    task: math500
    primary: false
  trivia: &trivia
    study: think-twice
    model: meta-llama/Llama-3.1-8B-Instruct
    task: hub:triviaqa
    questions: 5000
    prompting: {style: page, shots: 5, max_tokens: 16}
    head_questions: 10000
    extra_questions: 5000
    wide_questions: 5000
    method: {temperature: 1.0, calibration_questions: 10000, error_rate: 0.1}
  opinions:
    <<: *trivia
    forms: [clean, suggests-wrong, suggests-right, doubts-right]
    extra_questions: 0
    wide_questions: 0
  distilled-s2a:
    model: meta-llama/Llama-3.1-8B-Instruct
    task: hub:triviaqa
    primary: true
    questions: 2000
    train_questions: 10000
    seeds: 3
    prompting: {style: page, shots: 5, max_tokens: 16}
    headline_forms: [suggests-wrong]
    method:
      training: {learning_rate: 1.0e-4, batch_size: 32}
