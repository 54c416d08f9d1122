import { linkTo } from './hooks.ts';

/** A box that searches one page. The words go into the address. */
export function Search({ page, words }: { page: string; words?: string }) {
  function search(form: FormData): void {
    location.hash = linkTo(page, 'search', String(form.get('words')).trim());
  }
  return (
    <search>
      <form action={search} className="row whole">
        <input
          key={words}
          className="grow"
          name="words"
          type="search"
          defaultValue={words}
          maxLength={400}
          aria-label="Search"
          placeholder="Words, or an id"
        />
        <button type="submit">Search</button>
      </form>
    </search>
  );
}
