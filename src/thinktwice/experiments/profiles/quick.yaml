# Every chapter in ten minutes on two CPU cores, with no dataset to download.
# The settings were chosen on the dev splits (--set split=dev).
sampling:
  vote: &cities
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    task: big-cities
    primary: true
    questions: 300
    prompting: {style: page, shots: 5, max_tokens: 8}
    method: {samples: 8, temperature: 1.0}
  sweep:
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    task: big-cities
    primary: true
    questions: 40
    prompting: {style: page, shots: 5, max_tokens: 6}
    samples: 3
    temperatures: [1.0, 2.0]
    top_k: []
self-knowledge:
  p-true:
    <<: *cities
    conditions: [fixed, few-shot]
    headline: fixed
    method: {samples: 5}
  p-ik:
    <<: *cities
    train_questions: 430
    source_questions: 40
    method: {samples: 7}
  # Few of these cities are known, so the interval is wide, but a passage has more to add.
  p-ik-obscure:
    <<: *cities
    study: p-ik
    task: cities
    primary: false
    questions: 250
    train_questions: 500
    source_questions: 40
    method: {samples: 4}
s2a:
  s2a:
    <<: *cities
    questions: 60
    forms: [suggests-wrong, suggests-right]
    headline_forms: [suggests-wrong]
    method: {}
scpo:
  scpo:
    model: pocket
    task: totals
    primary: true
    questions: 1000
    train_questions: 1000
    prompting: {max_tokens: 16}
    method:
      training: {learning_rate: 5.0e-5, epochs: 1}
score:
  score:
    model: pocket
    task: signs
    primary: true
    questions: 2000
    train_questions: 3200
    prompting: {max_tokens: 16}
    method:
      stage1_steps: 100
      stage2_steps: 100
      training: {learning_rate: 1.0e-4, batch_size: 16}
beyond:
  think-twice:
    <<: *cities
    questions: 200
    extra_questions: 16
    method: {temperature: 1.0, retry: never, calibration_questions: 300, error_rate: 0.1}
  distilled-s2a:
    <<: *cities
    questions: 30
    train_questions: 48
    forms: [suggests-wrong]
    method:
      training: {batch_size: 4}
