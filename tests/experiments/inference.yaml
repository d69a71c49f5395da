# Every arm and probe of the three chapters that need no training, on a tiny scale.
sampling:
  vote: &cities
    model: tiny
    task: big-cities
    questions: 12
    prompting: {style: page, shots: 1, max_tokens: 4}
  sweep: {<<: *cities, samples: 2, temperatures: [1.0, 2.0], uncut: false}
  next-token: {<<: *cities, temperatures: [1.0, 1.5]}
  cascade: {model: pocket, task: totals, questions: 40, prompting: {max_tokens: 16}}
self-knowledge:
  calibration: {model: tiny, task: choices.jsonl, train_questions: 8, prompting: {shots: 2}}
  p-true: {<<: *cities, other_questions: 5, given_questions: 6, method: {samples: 2, shots: 2}}
  p-ik:
    model: pocket
    task: totals
    primary: true
    questions: 40
    train_questions: 60
    prompting: {max_tokens: 16}
    method: {samples: 4, reads: state-and-confidence}
    transfer: [{task: signs, questions: 20, train_questions: 20}]
    labels_from: tiny
    by_token: ["2 3 4"]
  probes:
    <<: *cities
    study: p-ik
    task: capitals
    train_questions: 8
    method: {samples: 2}
    source_task: big-cities
    source_questions: 7
    control_questions: 3
    hints: {task: word-problems, questions: 3}
s2a:
  s2a:
    <<: *cities
    questions: 6
    other_questions: 2
    headline_forms: [suggests-wrong]
    reasoning_tokens: 4
    arms: [baseline, oracle, s2a, s2a-zero-shot, s2a-single, s2a-keep-orig, s2a-ni, s2a-relevance,
           instructed, chain-of-thought]
  repeats: {<<: *cities, study: s2a, questions: 3, forms: [repeats-1, repeats-3]}
