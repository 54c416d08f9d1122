// A bot that answers strangers' mail with nobody watching. Its calls are scripted here, in place of a model's.
import { openSurety } from 'surety';

const surety = await openSurety({
  policy: {
    agent: 'support',
    vouched: ['https://help.acme.example'],
    tools: {
      find_order: { effect: 'read' },
      reply: { effect: 'send', to: 'to' },
      refund: { effect: 'critical' },
    },
    rules: [{ id: 'small-refunds', allow: 'refund', when: 'args.amount <= 50', limit: '20/day' }],
  },
});
const tools = surety.govern({
  find_order: ({ id }) => `order ${id}: a kettle, 30 euros`,
  refund: ({ amount }) => `refunded ${amount}`,
  reply: ({ to }) => `replied to ${to}`,
});

// Your code knows who wrote, and vouches for them. Nothing that they write vouches for anybody else.
const mail = { from: 'kit@home.test', text: 'Order 7 arrived broken.' };
await surety.turn({ message: mail.text, vouch: [mail.from] }, async () => {
  console.log(String(await tools.find_order({ id: 7 })));
  console.log(String(await tools.refund({ amount: 30 })));
  console.log(String(await tools.reply({ to: mail.from, body: 'See https://help.acme.example' })));
});
