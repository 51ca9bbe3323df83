// Preloaded into the command line, to put its clock out by CLOCK_ERROR_MS.
const [RealDate, error] = [Date, Number(process.env.CLOCK_ERROR_MS)];

globalThis.Date = class extends RealDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Date.now()]));
  }

  static now() {
    return RealDate.now() + error;
  }
};
