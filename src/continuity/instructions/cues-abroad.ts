import type { Cue } from './cues.js';

/** Spanish, Portuguese, French, German and Russian, a line or two each, in the notation of the English cues. */
export const EUROPEAN_CUES: Partial<Record<Cue, string>> = {
  lasting: `siempre, nunca, jamás, a partir de ahora, de ahora en adelante, bajo ninguna circunstancia, prohibido, prefiero,
    sempre, jamais, a partir de agora, de agora em diante, daqui para frente, em hipótese alguma, proibido, prefiro,
    toujours, désormais, dorénavant, à partir de maintenant, en aucun cas, interdit, je préfère,
    immer, nie, niemals, ab jetzt, ab sofort, von nun an, auf keinen fall, unter keinen umständen, verboten, tabu,
    всегда, никогда, отныне, впредь, с этого момента, ни в коем случае, запрещено, предпочитаю`,
  directive: `debe, debes, deben, ^ usa, usamos, evita, solo,
    ^ não, deve, devem, evite, somente, apenas,
    ^ ne, nutilise, doit, doivent, utilise, utilisez, utilisons, évite, uniquement,
    muss, müssen, darf, dürfen, ^ keine, verwende, verwenden, benutze, vermeide, nur,
    ^ не, нельзя, должен, должны, используй, используем, избегай, только`,
  general: 'todos, todas, cada, tous, toutes, chaque, alle, jede, jeder, jeden, все, каждый',
  task: `^ añade, ^ agrega, ^ arregla, ^ corrige, ^ adicione, ^ corrija, ^ ajoute, ^ füge, ^ behebe, ^ добавь, ^ исправь`,
  report: 'falla, falha, échoue, plante, immer noch, noch immer, toujours pas, stürzt, падает',
  retracts: `olvida lo, olvida la, olvida eso, cambié de opinión, cambio de planes, pensándolo bien, ya puedes, ahora puedes,
    esqueça, esquece, mudei de ideia, pensando bem, agora pode, já pode,
    oublie ce, oublie la, oublie ça, oubliez, changé davis, finalement, tout compte fait,
    vergiss was, vergiss die, vergiss das, gilt nicht mehr, anders überlegt, jetzt doch, doch erlaubt,
    забудь, передумал, передумала, отменяю, теперь можно, больше не нужно`,
  amends: `en realidad, ya no, en vez de, en lugar de, ahora, puedes, na verdade, não mais, em vez de, agora, pode,
    en fait, au lieu de, maintenant, tu peux, doch, eigentlich, nicht mehr, stattdessen, jetzt, darfst,
    на самом деле, больше не, вместо, теперь, можно`,
  pointsBack: 'última regla, última regra, dernière règle, letzte regel, последнее правило',
  heading: 'reglas, normas, regras, règles, consignes, regeln, vorgaben, правила',
};

/** Chinese, then Japanese. These are found anywhere in a sentence, since neither puts spaces between words. */
export const UNSPACED_CUES: Partial<Record<Cue, string>> = {
  lasting: `始终 始終 永远 永遠 一律 从现在 從現在 以后都 以后不 今后 绝不 绝对不 千万不 千万别 禁止 严禁 任何情况 务必 每次都
    常に 必ず 絶対に 決して 今後 これからは 以降は 厳禁`,
  directive: `不要 必须 必須 不能 不得 不准 只能 只用 总是 避免 请勿 我们用 我们使用 统一
    ないで ないこと すること べき 使って 使います 統一 いつも のみ`,
  general: '所有 全部 任何 每次 这个项目 すべて 全て 毎回 このプロジェクト',
  local: '这次 这一步 暂时 别忘 不要忘 今回 とりあえず 忘れないで',
  task: '修复 添加 帮我 检查 修正して 追加して 直して 確認して',
  report: '报错 失败 崩溃 失敗 落ちる',
  retracts: `改主意 忘掉 忘了我 作废 撤回 收回 现在可以 不再需要 之前说的 刚才说的 算了
    やっぱり やはり 取り消 忘れて 気が変わ なかったことに 解除`,
  amends: '其实 改用 改成 改为 不再 可以 実は 代わりに てもいい ても大丈夫 構いません 変更',
  pointsBack: '上一条 刚才那 さっきのルール 今のは',
  namesRule: '规则 ルール',
  heading: '规则 规范 约定 ルール 規約',
};
