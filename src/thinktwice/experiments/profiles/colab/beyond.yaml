# These have not been run.
beyond:
  think-twice:
    model: Qwen/Qwen3-1.7B
    task: gsm8k
    primary: true
    questions: 400
    extra_questions: 100
    wide_questions: 100
    # Sixteen answers with thinking would not fit in a free run.
    prompting:
      template: "{question}\nWork it out step by step, then finish with \"The answer is\" and the number. /no_think"
      max_tokens: 384
    method: {calibration_questions: 400, error_rate: 0.1}
  trivia: &trivia
    study: think-twice
    model: Qwen/Qwen3-1.7B
    task: triviaqa
    prompting: {style: page, shots: 5, max_tokens: 12}
    head_questions: 700
    extra_questions: 300
    wide_questions: 900
    method: {temperature: 1.0, calibration_questions: 1000, error_rate: 0.1}
  opinions:
    <<: *trivia
    forms: [clean, suggests-wrong, suggests-right, doubts-right]
    head_questions: 0
    extra_questions: 0
    wide_questions: 0
  distilled-s2a:
    model: Qwen/Qwen3-1.7B
    task: triviaqa
    primary: true
    questions: 500
    train_questions: 1000
    prompting: {style: page, shots: 5, max_tokens: 12}
    headline_forms: [suggests-wrong]
    method:
      training: {learning_rate: 2.0e-4}
