import { type ReactNode, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';
import type { Token } from '../runtime/tokens.ts';
import { ask, keepToken, listen, session, tokenNow } from './api.ts';
import { Me, useData, useOn } from './hooks.ts';
import { Agent } from './pages/agent.tsx';
import { Agents } from './pages/agents.tsx';
import { Artefact, Artefacts } from './pages/artefacts.tsx';
import { Assurance } from './pages/assurance.tsx';
import { Conversations } from './pages/conversations.tsx';
import { Inbox, isOfReviews } from './pages/inbox.tsx';
import { Postmortem, Postmortems } from './pages/postmortems.tsx';
import { SignIn } from './pages/sign-in.tsx';
import { Turn } from './pages/turn.tsx';
import { Verify } from './pages/verify.tsx';
import './style.css';

/** By the first part of their address. `icon` is a path on a grid of 24, and a page with none is not in the menu. */
const PAGES: Readonly<
  Record<string, { title: string; icon?: string; page: (id?: string, more?: string) => ReactNode }>
> = {
  agents: {
    title: 'Agents',
    icon: 'M12 3a9 9 0 1 0 9 9M12 8a4 4 0 1 0 4 4',
    page: (id) => (id ? <Agent name={id} /> : <Agents />),
  },
  inbox: { title: 'Inbox', icon: 'M3 13l3-8h12l3 8v6H3zm0 0h6l1 2h4l1-2h6', page: (id) => <Inbox id={id} /> },
  conversations: {
    title: 'Conversations',
    icon: 'M4 5h16v11H10l-5 4v-4H4z',
    page: (id, more) => (id === 'search' || !id ? <Conversations words={more} /> : <Turn id={id} />),
  },
  postmortems: {
    title: 'Postmortems',
    page: (id, more) => (id === 'search' || !id ? <Postmortems words={more} /> : <Postmortem id={id} />),
  },
  artefacts: {
    title: 'Artefacts',
    icon: 'M12 3l8 4v10l-8 4-8-4V7zM4 7l8 4 8-4m-8 4v10',
    page: (id) => (id ? <Artefact id={id} /> : <Artefacts />),
  },
  assurance: {
    title: 'Assurance',
    icon: 'M9 4H5v17h14V4h-4M9 3h6v3H9zm0 8h6m-6 4h4',
    page: () => <Assurance />,
  },
  verify: {
    title: 'Verify',
    icon: 'M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zm-3.5 9 2.5 2.5L15.5 10',
    page: () => <Verify />,
  },
};
const THEME = 'surety-theme';

function partsOf(hash: string): string[] {
  try {
    return hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function ThemeSwitch() {
  const [theme, setTheme] = useState(
    localStorage.getItem(THEME) ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'),
  );
  const other = theme === 'dark' ? 'light' : 'dark';
  function change(): void {
    localStorage.setItem(THEME, other);
    document.documentElement.dataset.theme = other;
    setTheme(other);
  }
  return (
    <button type="button" className="plain" onClick={change}>
      {other === 'dark' ? 'Dark' : 'Light'} theme
    </button>
  );
}

function Console({ parts: [first = '', id, more] }: { parts: string[] }) {
  const chosen = Object.hasOwn(PAGES, first) ? first : 'agents';
  const me = useData<Token>('/v1/me').data;
  const waiting = useData<{ total: number }>('/v1/assurance/reviews?limit=1', isOfReviews).data?.total;
  const isLive = useOn(session, 'change', () => session.isLive);
  // A browser has few connections to each host, so a tab that is out of sight gives its own up.
  const isShown = useOn(document, 'visibilitychange', () => !document.hidden);
  useEffect(() => {
    const ending = new AbortController();
    if (isShown) void listen(ending.signal);
    return () => ending.abort();
  }, [isShown]);

  return (
    <Me value={me}>
      <div className="shell">
        <header className="side">
          <a className="brand" href="#/agents">
            Surety
          </a>
          <nav aria-label="Pages">
            {Object.entries(PAGES)
              .filter(([, { icon }]) => icon)
              .map(([key, { title, icon }]) => (
                <a key={key} href={`#/${key}`} aria-current={key === chosen ? 'page' : undefined}>
                  <svg viewBox="0 0 24 24" aria-hidden="true">
                    <path d={icon} />
                  </svg>
                  {title}
                  {key === 'inbox' && Boolean(waiting) && <span className="count">{waiting}</span>}
                </a>
              ))}
          </nav>
          <div className="foot">
            <span className={`dot ${isLive ? 'good' : 'warn'}`} role="status">
              {isLive ? 'Live' : 'Connecting'}
            </span>
            {me && (
              <span className="quiet who">
                <bdi>{me.name}</bdi>, {me.role}
              </span>
            )}
            <ThemeSwitch />
            <button
              type="button"
              className="plain"
              onClick={() =>
                ask('DELETE /v1/me')
                  .catch(() => {})
                  .then(() => keepToken(null))
              }
            >
              Sign out
            </button>
          </div>
        </header>
        <main key={`${chosen}/${id === 'search' ? undefined : id}`}>{PAGES[chosen]?.page(id, more)}</main>
      </div>
    </Me>
  );
}

function App() {
  const parts = partsOf(useOn(window, 'hashchange', () => location.hash));
  const token = useOn(session, 'change', tokenNow);
  return token && parts[0] !== 'sign-in' ? (
    <Console key={token} parts={parts} />
  ) : (
    <SignIn code={parts[0] === 'sign-in' ? parts[1] : undefined} />
  );
}

document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? '';
createRoot(document.getElementById('root') ?? document.body).render(<App />);
