/**
 * English phrases that say what kind of sentence holds them, in lower case and without apostrophes.
 * `^` stands for the start of a clause, and `$` for its end.
 */
export const CUES = {
  /** Says outright that it holds beyond the present task. */
  lasting: `from now on, from here on, going forward, henceforth, in future, in the future, for the rest of, at all times,
    under no circumstances, under any circumstances, on no account, no matter what, whatever you do, no exceptions,
    without exception, as a rule, ground rule, ground rules, house rule, house rules, standing, ^ rule, ^ rules,
    new rule, one rule, hard rule, the rule is, rule of thumb, by convention, our convention, our policy, team policy,
    company policy, off limits, hands off, forbidden, banned, prohibited, not allowed to, non negotiable, mandatory,
    ^ always, ^ never, must always, must never, should always, should never, we always, we never, you always,
    you never, to never, to always, dont ever, not ever, i prefer, we prefer, ^ prefer, my preference, this session,
    whole session, until further notice, until i say, unless i, without asking, without my, ask me before, ask before,
    ask me first, ask first, check with me, whenever you, every time you, any time you, anytime you, each time you,
    before every, after every, before each, after each, before any, for future reference, never want, always want`,
  /** Tells the agent what to do or leave, for who knows how long. */
  directive: `^ dont, ^ do not, must, mustnt, ^ avoid, ^ only, ^ use, ^ keep, ^ no, ^ stop, ^ leave, ^ stay, ^ follow,
    ^ treat, ^ assume, ^ be, ^ answer, ^ reply, ^ respond, ^ ask, ^ remember, ^ important, ^ nothing, ^ nobody,
    stick to, stick with, have to, has to, required, preferred, id rather, i like, i hate, only want,
    i dont want, i do not want,
    i dont like, i expect, we use, we dont, we do not, we only, we are using, were using, we target, we support,
    we follow, we write, we keep, keep in mind, bear in mind, not allowed, may not, read only, frozen, is generated,
    are generated, by hand, at most, at least, no more than, not to be, only ever, only use, belong, belongs, go in,
    goes in, go through, goes through, live in, lives in, stay, stays, source of truth,
    nowhere else, before you, before committing, before pushing, before merging, before telling, before saying`,
  mild: `should, shouldnt, need, needs, make sure, ensure, only, always, never, please $, rather than, instead of,
    ^ not, without, max, maximum, limit, over, under, cannot, i want, note that, fyi, heads up, by the way, btw`,
  /** Speaks of a whole class of things, or of the project. */
  general: `all, every, each, any, anything, everything, everywhere, anywhere, throughout, ever, whenever, when you,
    before you, if you, before committing, before pushing, before telling, before saying, by default,
    in general, this repo, this repository,
    this project, this codebase, the codebase, this team, here $, ^ we, ^ our, convention, conventions, style, policy`,
  /** Ties the sentence to the task at hand. */
  local: `this step, this time, this one, this change, this task, this ticket, this fix, this pr, this commit, this test,
    this file, this function, this case, this part, this bug, this round, this turn, for this $, for now, right now,
    just now, for the moment, yet, today, yesterday, this morning, a minute, a second, a moment, quick, quickly,
    dont forget, do not forget, dont worry, dont bother, dont know, dont think, dont see, dont understand, dont get,
    change anything else, touch anything else,
    nothing else, everything else, while youre, while you are, afterwards, when youre done, still,
    again, must have, must be something, no rush, no idea, no need, no worries, keep going, never mind, ^ now, ^ next,
    ^ then, this should, that should, it should`,
  /** Opens a one-off request. */
  task: `^ add, ^ fix, ^ rename, ^ move, ^ remove, ^ delete, ^ update, ^ refactor, ^ implement, ^ create, ^ make, ^ write,
    ^ run, ^ rerun, ^ check, ^ look, ^ show, ^ explain, ^ find, ^ investigate, ^ change, ^ replace, ^ extract, ^ split,
    ^ merge, ^ bump, ^ upgrade, ^ read, ^ open, ^ try, ^ review, ^ clean, ^ tidy, ^ convert, ^ port, ^ migrate, ^ build,
    ^ set up, ^ wire, ^ tell me, ^ give me, ^ list, ^ print, ^ debug, ^ revert, ^ take, ^ figure out, ^ see, ^ help,
    ^ generate, ^ draft, ^ profile, ^ simplify, ^ handle, ^ continue, ^ finish, ^ start, ^ work on, ^ go through,
    ^ summarise, ^ summarize, ^ adjust, ^ improve, ^ compare, ^ lets, can you, could you, can we, could we, how about,
    we need a, we need an, we need to, were going to, youre going to, ^ propose, ^ suggest, ^ search, ^ confirm`,
  /** Describes what the program does, or just chats. */
  report: `fails, failed, failing, crashes, crashed, broken, breaks, broke, throws, returns, hangs, freezes, wrong, bug,
    flaky, slow, missing, seems, looks, shows, says, keeps, doesnt, does not, didnt, isnt, wont, was, got, i get, i see,
    im getting, im seeing, i think, i guess, i noticed, i tried, i just, i ran, i feel, maybe, when i, every time i,
    whenever i, it never, it always, it only, reports, reported, works, worked, heres, here is, thanks, ^ why, ^ what,
    ^ how, ^ this is, ^ that is, ^ thats, ^ there is, ^ theres, ^ it, ^ its, ^ nice, ^ great, ^ good, ^ wow,
    ^ no $, i hope, i suppose, i wonder`,
  /** Takes something back beyond doubt. */
  retracts: `scratch that, scratch what, scratch the, scrap that, strike that, forget what, forget that, ^ forget the,
    ^ forget about, forget my, forget i, ignore what, ignore my, ^ ignore that, disregard, never mind, nevermind,
    changed my mind, change of plan, change of plans, change of heart, second thought, second thoughts, take back,
    take that back, take it back, i was wrong, what i said, i said earlier, earlier i said, i told you, after all $,
    no longer applies, no longer apply, no longer need, no longer have to, doesnt apply, lifted, lifting, rescind,
    revoke that, retract, withdraw, overrides my, supersedes, contrary to, ^ correction, that rule, last rule,
    earlier rule, previous rule, rule about, the ban, restriction, fine now, ok now, okay now, allowed now, now allowed,
    now fine, you can now, you may now, fair game, cancel that`,
  /** May change something said before, if the subject is the same. */
  amends: `actually, instead, no longer, anymore, any more, now $, from now on, from here on, going forward, switch to,
    switch back, switched, switching, back to, moved to, moving to, you can, you may, feel free, go ahead, is fine,
    are fine, is ok, are ok, is okay, are okay, its fine, its ok, allowed, permitted, acceptable, exception, except,
    ^ stop, ^ drop, ^ skip, no need, dont need, dont have to, optional, turns out, ^ update $, relax, unfrozen, after all`,
  /** With a retraction, points at what was just said instead of naming it. */
  pointsBack: `that $, that rule, last rule, previous rule, last instruction, previous instruction, last message,
    last one, just said, last thing, that last, that back, it back, never mind $, nevermind $`,
  namesRule: 'rule, instruction, restriction, constraint, regla, regra, règle, regel, правило',
  /** Cannot be understood without the sentence before. */
  leansBack: `it $, them, ^ it, ^ its, ^ they, ^ that, ^ this is, ^ those, ^ these, that $, this $, there $, those $,
    touch it, edit it, change it, use it, run it, leave it, keep it, modify it, in it, to it, that file, that folder,
    that directory, that one, that way, ^ so, ^ otherwise`,
  /** Narrows the sentence before. */
  qualifies: '^ except, ^ unless, ^ but, ^ however, ^ instead, instead $, only exception, one exception, ^ use, ^ only',
  /** In a heading, makes rules of the list below. */
  heading: `rule, rules, conventions, constraints, guidelines, requirements, preferences, standards, policy, style,
    remember, in mind, important, donts, principles`,
};

export type Cue = keyof typeof CUES;

/** Words that may come before a clause without changing what it opens with. */
export const OPENERS = `please pls and also ok okay oh alright just but so actually hey well yes
  por favor bitte пожалуйста`;

export const ACKNOWLEDGEMENTS = `y yes yep yeah yup ok okay k sure continue proceed go on ahead keep going carry next do it
  thanks thank you thx ty great good nice cool perfect lgtm looks sounds fine please right alright done
  sí si vale gracias continúa sigue sim obrigado obrigada oui merci ja danke weiter да ок спасибо продолжай
  好 好的 是的 继续 谢谢 はい 続けて ありがとう`;

/** Words that say nothing of a sentence's subject. */
export const COMMON_WORDS = `a an the and or but so if then than as at by for from in into of on to with without about over
  under up out off is are was were be been am do does did dont doesnt not no yes it its this that these those there here
  i im ive id me my we were our us you your youre they them their can could may might must should will would have has
  had need needs want all any every each some more most only just also too very now always never ever again still please
  use used using make sure keep get go goes going let lets say said what when whenever where which who how why ok okay
  fine actually instead longer anymore after before earlier rule rules forget scratch ignore thing things one new last
  like prefer allowed anything everything else time add change touch edit write run file files code project repo folder
  el la los las de del que en un una por para con es se nunca siempre ya os do da em um uma não sempre
  le les des du et ne pas est dans pour jamais toujours der die das den und nicht ist ein eine im zu mit für immer nie
  не на и в с для это всегда никогда теперь можно`;

/** Choices that exclude each other, so that naming one may reverse a rule about another. */
export const RIVALS = `npm pnpm yarn bun, pip poetry uv conda, tabs spaces indent indentation, jest vitest mocha,
  pytest unittest, british american spelling, utc timezone timezones, camelcase snake_case kebab, rebase squash,
  prettier biome eslint, postgres postgresql mysql sqlite, esm commonjs, axios fetch, dependency dependencies packages`;
