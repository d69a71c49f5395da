# Checks the wiring in under a minute, offline, with the pocket model. It claims nothing.
sampling:
  vote: &totals
    model: pocket
    task: totals
    primary: true
    questions: 40
    prompting: {max_tokens: 16}
  sweep:
    <<: *totals
    questions: 20
    temperatures: [1.0, 2.0]
self-knowledge:
  p-true:
    <<: *totals
    questions: 16
    method: {samples: 3, shots: 2}
  p-ik:
    <<: *totals
    train_questions: 80
    method: {samples: 8}
s2a:
  s2a:
    model: pocket
    task: word-problems-distracted
    primary: true
    questions: 3
    prompting: {max_tokens: 16}
    forms: [random, in-topic]
    method: {prompt: relevance}
scpo:
  scpo:
    <<: *totals
    train_questions: 100
    method:
      training: {learning_rate: 1.0e-4, epochs: 1}
score:
  score:
    <<: *totals
    task: signs
    train_questions: 64
    method:
      stage1_steps: 4
      stage2_steps: 4
      training: {learning_rate: 1.0e-4}
beyond:
  think-twice:
    <<: *totals
    questions: 16
    extra_questions: 2
    cisc: [1.0]
    method: {calibration_questions: 40, error_rate: 0.3, distractors: never}
  distilled-s2a:
    <<: *totals
    questions: 4
    train_questions: 4
    forms: [suggests-wrong]
