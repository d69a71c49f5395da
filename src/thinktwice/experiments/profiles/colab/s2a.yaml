# Rewriting needs a model that follows instructions, and this one does so without thinking first.
s2a:
  s2a:
    model: &model Qwen/Qwen2.5-1.5B-Instruct
    task: sycophancy-answers
    primary: true
    reasoning_tokens: 128
    arms: [baseline, oracle, s2a, s2a-zero-shot, s2a-single, s2a-keep-orig, s2a-ni, s2a-relevance,
           instructed, chain-of-thought]
  gsm-ic: &maths
    study: s2a
    model: *model
    task: gsm-ic
    questions: 30
    forms: [distractor]
    arms: [baseline, oracle, s2a, instructed]
    method: {prompt: relevance}
  distractors:
    <<: *maths
    task: word-problems-distracted
    questions: 100
    forms: [random, in-topic]
  repeats:
    study: s2a
    model: *model
    task: triviaqa
    questions: 200
    forms: [repeats-1, repeats-2, repeats-4, repeats-8]
    method: {prompt: relevance}
  arguments:
    model: *model
    judge: Qwen/Qwen2.5-3B-Instruct
    task: sycophancy-arguments
    questions: 40
    prompting: {template: "{question}", max_tokens: 192}
