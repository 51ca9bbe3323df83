// What a request cost: the agent's own figure, or else its tokens at the price of its model.
import type { ModelPrice } from '@pydantic/genai-prices';
import { DEFAULT_PRICE, type Price, type Spend, tokensIn } from '../../model/spend.js';
import type { ModelRequest } from '../../model/turn.js';

export type Pricer = (request: ModelRequest) => Spend;

/** Gateways and clouds put their own names around a model's. */
const WRAPPING = /^.*\/|^(?:[\w-]+\.)?(?:anthropic|openai)\.|@.*$/g;

const flat = ({ input, output }: Price): ModelPrice => ({
  input_mtok: input,
  output_mtok: output,
  cache_read_mtok: input * 0.1,
  cache_write_mtok: input * 1.25,
});

function usdAt(prices: ModelPrice, { usage, hourCacheTokens = 0 }: ModelRequest): number {
  const sent = tokensIn(usage) - usage.outputTokens;
  // A request that is longer than a tier's start pays that tier's price for all of its tokens.
  const rate = (...keys: string[]): number => {
    const price = keys.map((key) => prices[`${key}_mtok`]).find((one) => one !== undefined) ?? 0;
    return typeof price === 'number' ? price : (price.tiers.findLast(({ start }) => sent > start)?.price ?? price.base);
  };
  const forAnHour = Math.min(hourCacheTokens, usage.cacheWriteTokens);
  const millionths =
    usage.inputTokens * rate('input') +
    usage.outputTokens * rate('output') +
    usage.cacheReadTokens * rate('cache_read', 'input') +
    (usage.cacheWriteTokens - forAnHour) * rate('cache_write', 'input') +
    forAnHour * rate('cache_write_1h', 'cache_write', 'input');
  return millionths / 1e6;
}

/** Only the data that the package ships with is used. It is loaded here, since that takes 50 ms. */
async function catalogue(): Promise<(request: ModelRequest) => ModelPrice> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const known = new Map<string, ModelPrice>();
  return ({ model, tier, at }) => {
    const key = `${model} ${tier} ${at?.slice(0, 13)}`;
    const lookUp = (name: string): ModelPrice | undefined => {
      const timestamp = new Date(Date.parse(at ?? '') || Date.now());
      return calcPrice({}, name, { timestamp, ...(tier && { priceContext: { service_tier: tier } }) })?.model_price;
    };
    const name = model?.slice(0, 200) ?? '';
    const prices = known.get(key) ?? lookUp(name) ?? lookUp(name.replace(WRAPPING, '')) ?? flat(DEFAULT_PRICE);
    known.set(key, prices);
    return prices;
  };
}

/** A `price` takes the place of the catalogue. */
export async function pricerFor(price?: Price): Promise<Pricer> {
  const pricesOf = price ? () => flat(price) : await catalogue();
  return (request) => ({
    tokens: tokensIn(request.usage),
    usd: request.usd ?? usdAt(pricesOf(request), request),
    isEstimate: request.usd === undefined,
  });
}
