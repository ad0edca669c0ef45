// couriers.c as a plain JavaScript loop, with the same argument and output.

/** @typedef {{charge: number, payload: number, distance: number, trips: number}} Courier */

const [FRAMES, METRICS, BINS, MOST_FLYING, MOST_ORDERS] = [300, 7, 1024, 3, 6];
const [DT, ORDER_RATE, CHARGE_RATE, DRAIN, SPEED, READY, RESERVE] = [0.1, 0.9, 0.3, 8, 2, 80, 25];

const bins = new Uint32Array(FRAMES * METRICS * BINS);
const sums = new Float64Array(FRAMES * METRICS);

/** @type {(mean: number, deviation: number) => number} */
const gaussian = (mean, deviation) =>
  mean +
  deviation * Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());

/** @type {(list: Courier[], accepts: (courier: Courier) => boolean) => Courier | undefined} */
const take = (list, accepts) => {
  const position = list.findIndex(accepts);
  return position < 0 ? undefined : list.splice(position, 1)[0];
};

/** @type {(frame: number, metric: number, value: number, binsPerUnit: number) => void} */
const tally = (frame, metric, value, binsPerUnit) => {
  const cell = frame * METRICS + metric;
  bins[cell * BINS + ((value * binsPerUnit) & (BINS - 1))]++;
  sums[cell] += value;
};

function simulate() {
  /** @type {Courier[]} */
  const pad = [55, 100, 33, 90, 71].map((charge) => ({
    charge,
    payload: 0,
    distance: 0,
    trips: 0,
  }));
  /** @type {Courier[]} */
  const air = [];
  let [orders, delivered, aborted] = [2, 0, 0];
  for (let frame = 0; frame < FRAMES; frame++) {
    let charge = 0;
    let payload = 0;
    let trips = 0;
    for (const it of pad) {
      charge += it.charge;
      trips = Math.max(trips, it.trips);
    }
    for (const it of air) {
      charge += it.charge;
      payload += it.payload;
      trips = Math.max(trips, it.trips);
    }
    tally(frame, 0, air.length, 1);
    tally(frame, 1, orders, 1);
    tally(frame, 2, delivered, 1);
    tally(frame, 3, aborted, 1);
    tally(frame, 4, charge / (pad.length + air.length), 8);
    tally(frame, 5, payload, 64);
    tally(frame, 6, trips, 1);

    for (const it of pad) it.charge += DT * CHARGE_RATE * (100 - it.charge);
    for (const it of air) {
      it.charge -= DT * DRAIN * (1 + it.payload / 2);
      it.distance -= DT * SPEED;
    }
    const isOrdered = orders < MOST_ORDERS && Math.exp(-ORDER_RATE * DT) <= Math.random();
    const canLaunch = orders > 0 && air.length < MOST_FLYING;
    const launched = canLaunch ? take(pad, (it) => it.charge >= READY) : undefined;
    const back = take(air, (it) => it.distance <= 0);
    const spent = take(air, (it) => it.charge < RESERVE);
    if (launched) {
      const [payload, distance] = [Math.max(0.2, gaussian(2, 0.6)), Math.abs(gaussian(6, 2))];
      air.push({ charge: launched.charge, payload, distance, trips: launched.trips + 1 });
      orders--;
    }
    if (back) {
      pad.push({ charge: back.charge, payload: 0, distance: 0, trips: back.trips });
      delivered++;
    }
    if (spent) {
      pad.push(spent);
      aborted++;
    }
    if (isOrdered) orders++;
  }
}

const runs = Number(process.argv[2]);
const start = process.cpuUsage();
for (let run = 0; run < runs; run++) simulate();
const { user, system } = process.cpuUsage(start);
console.log((user + system) / 1e6, ...sums.slice(-METRICS).map((sum) => sum / runs));
